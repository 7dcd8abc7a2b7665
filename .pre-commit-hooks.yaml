- id: cachelint
  name: cachelint
  description: Finds prompt-caching mistakes in Python and TypeScript/JavaScript code.
  language: script
  entry: scripts/pre-commit-hook.js scan --force-exclude
  files: \.(py|pyw|ipynb|[cm]?[jt]s|[jt]sx|j2|jinja2?|njk|hbs|handlebars|mustache)$
  # Each run reads the whole project, so one run for all files is the fastest.
  require_serial: true

- id: cachelint-changes
  name: cachelint (what the commit brings)
  description: Fails where a commit brings a prompt-caching mistake, or turns caching off for a request.
  language: script
  entry: scripts/pre-commit-hook.js changes
  # A prompt, a lock file or a deleted file can turn caching off too, for a request anywhere.
  always_run: true
  pass_filenames: false
