// Hooks for what arrives later.
import { useEffect, useState } from "./html.js";

/** Runs `load` when `inputs` change, and `everyMs` after each result. Old data stays until new data arrives. */
export function useLoad(load, inputs, everyMs = 0) {
  const [state, setState] = useState({});
  const [reloads, setReloads] = useState(0);
  const wanted = JSON.stringify([inputs, reloads]);
  useEffect(() => {
    let timer;
    let isCurrent = true;
    async function run() {
      const outcome = await load().then((data) => ({ data }), (error) => ({ error }));
      if (!isCurrent) return;
      setState({ ...outcome, answers: wanted });
      if (everyMs) timer = setTimeout(runIfVisible, everyMs);
    }
    function runIfVisible() {
      if (document.hidden) timer = setTimeout(runIfVisible, everyMs);
      else run();
    }
    run();
    return () => {
      isCurrent = false;
      clearTimeout(timer);
    };
  }, [wanted]);
  return { ...state, busy: state.answers !== wanted, reload: () => setReloads((count) => count + 1) };
}

/** The value, once typing has paused. */
export function useSettled(value, ms = 150) {
  const [settled, setSettled] = useState(value);
  useEffect(() => {
    const timer = setTimeout(() => setSettled(value), ms);
    return () => clearTimeout(timer);
  }, [value]);
  return settled;
}
