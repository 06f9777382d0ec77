// The probe's operation, for Node. Run as a program, it is the child that carries an effect.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { connect } from "node:net";
import { fileURLToPath } from "node:url";

const THIS_FILE = fileURLToPath(import.meta.url);

// `signal` is the runtime's own cancellation check. Only cooperative work looks at it.
export async function runOperation(operation, signal) {
  const [, port, , manner] = operation.split(":");
  const observer = connect(Number(port), "127.0.0.1").on("error", () => {});
  const tell = (word, options) => {
    observer.write(`${word}\n`);
    return once(observer, "data", options);
  };
  try {
    await tell(`began ${operation}`);
    if (manner === "child") {
      const carrier = operation.replace(/child$/, "carrier");
      await once(spawn(process.execPath, [THIS_FILE, carrier], { stdio: "ignore" }), "exit");
    } else if (manner === "landed") {
      await tell("effect");
      await tell("waiting");
    } else {
      if (manner !== "quick") await tell("waiting", manner === "cooperative" ? { signal } : {});
      await tell("effect");
    }
    await tell("ended");
  } catch (error) {
    observer.write("interrupted\n");
    throw error;
  } finally {
    observer.end();
  }
}

if (process.argv[1] === THIS_FILE) await runOperation(process.argv[2]);
