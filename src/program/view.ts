import type { Project, Skip, SourceFile } from "../files/source.js";

export interface Files {
  sources(): readonly string[];
  assets(): readonly string[];
  read(path: string): SourceFile | undefined;
  skip?(skip: Skip): void;
}

/** The project, with its files reached in another way. */
export function withFiles(project: Project, files: Files): Project {
  return {
    root: project.root,
    get sources() {
      return files.sources();
    },
    get assets() {
      return files.assets();
    },
    read: (path) => files.read(path),
    isTarget: (path) => project.isTarget(path),
    skip: (skip) => (files.skip ? files.skip(skip) : project.skip(skip)),
    get skips() {
      return project.skips;
    },
  };
}
