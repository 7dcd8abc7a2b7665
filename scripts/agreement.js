/** Prints where a front's findings differ from the command's, and sets the exit code. Each finding is one line. */
export function reportAgreement(front, actual, expected) {
  for (const line of expected) if (!actual.includes(line)) console.log(`only the command: ${line}`);
  for (const line of actual) if (!expected.includes(line)) console.log(`only the ${front}: ${line}`);
  const agree = expected.toSorted().join() === actual.toSorted().join();
  console.log(
    `After all edits, the ${front} and the command ${agree ? "agree on" : "differ over"} ${expected.length} findings.`,
  );
  process.exitCode = agree ? 0 : 1;
}
