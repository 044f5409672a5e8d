// Runs the built command line. In a clone it builds first, and during `dev` again after each change to `src`.
import { watch } from "node:fs";
import { build, isClone } from "./build.mjs";

export async function runCli(args) {
  if (isClone && args[0] === "dev") {
    let timer;
    watch(new URL("../src", import.meta.url), { recursive: true, persistent: false }, () => {
      clearTimeout(timer);
      timer = setTimeout(
        () =>
          Promise.resolve()
            .then(build)
            .catch(({ message }) => console.error(message)),
        100,
      );
    });
  }
  const { main } = await import("#cli");
  process.exitCode = await main(args);
}
