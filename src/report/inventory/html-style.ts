// Rates run from blue to orange, which stay apart under the common colour blindnesses. An unknown size is hatched.
export const STYLE = `
:root { color-scheme: light dark; --text: #1c2128; --quiet: #59636e; --page: #fff; --panel: #f4f6f8; --rule: #d8dee4;
  --broken: #b3261e; --uncached: #8a5a00; --unknown: #59636e; --cached: #17753a; }
@media (prefers-color-scheme: dark) {
  :root { --text: #e3e8ee; --quiet: #9aa4af; --page: #12161c; --panel: #1c222b; --rule: #323a45;
    --broken: #ff8a80; --uncached: #e3b341; --unknown: #9aa4af; --cached: #56d37a; }
}
body { margin: 0; background: var(--page); color: var(--text); font: 15px/1.5 system-ui, sans-serif; }
main { max-width: 64rem; margin: 0 auto; padding: 1.5rem 1rem 4rem; overflow-wrap: anywhere; }
h1 { margin: 0; font-size: 1.5rem; }
h2 { margin: 0; font-size: 1rem; font-weight: 400; }
h2 b { display: inline-block; min-width: 6rem; }
h2 code { margin-right: .5rem; font-size: 14px; font-weight: 600; }
p { margin: .25rem 0; }
code { font: 13px/1.5 ui-monospace, monospace; }
.quiet, dt, th { color: var(--quiet); font-size: 13px; font-weight: 400; }
.broken { --status: var(--broken); }
.uncached { --status: var(--uncached); }
.unknown { --status: var(--unknown); }
.cached { --status: var(--cached); }
h2 b, dd { color: var(--status); }
.figures { display: grid; grid-template-columns: repeat(auto-fit, minmax(8rem, 1fr)); gap: .75rem; margin: 1rem 0; }
.figures div { padding: .6rem .9rem; background: var(--panel); border-radius: 6px; }
dd { margin: 0; font-size: 1.6rem; font-weight: 600; }
section { margin-top: .9rem; padding-top: .9rem; border-top: 1px solid var(--rule); }
summary { display: block; cursor: pointer; }
summary::-webkit-details-marker { display: none; }
i { font-style: normal; print-color-adjust: exact; }
.bar { display: flex; gap: 1px; height: 24px; padding: 8px 0; }
.bar i { position: relative; flex-basis: 0; min-width: 0; }
.bar span { display: block; overflow: hidden; padding-left: 4px; color: #10141a; font-size: 12px; line-height: 24px;
  white-space: nowrap; text-overflow: ellipsis; }
.rate-constant { background-color: #6aaaf5; }
.rate-process { background-color: #a5d8f0; }
.rate-day { background-color: #c9b6ee; }
.rate-conversation { background-color: #f5dc70; }
.rate-turn { background-color: #f59542; }
.rate-unknown { background-color: #c2c9d1; }
.unsized { background-image: repeating-linear-gradient(135deg, #fff7 0 3px, transparent 3px 8px); }
.read::after { content: ""; position: absolute; inset: auto -1px -8px 0; height: 5px; background: var(--cached); }
.bar .marker, .legend .marker { position: relative; flex: none; width: 3px; background: var(--text); }
.marker::before { content: ""; position: absolute; top: -7px; left: -4.5px; border: 6px solid transparent;
  border-top: 7px solid var(--text); }
.legend { font-size: 13px; line-height: 2; }
.legend span { margin-right: .9rem; white-space: nowrap; }
.legend i { display: inline-block; width: 1.1rem; height: .8rem; margin-right: .35rem; }
.legend .reach { height: 5px; background: var(--cached); }
.parts { overflow-x: auto; padding: .4rem .75rem; background: var(--panel); font-size: 13px; }
th, td { padding-right: 1rem; text-align: left; white-space: nowrap; }
`;
