// Hears a run's changes. Each connection asks for what came after the last revision that it saw, so
// one that drops loses nothing and repeats nothing.
import { refresh, setOffline } from "./swap.js";

const LONGEST_WAIT_MS = 4000;

/** Returns a function that stops listening. */
export function listen(run, parameters, onMessage) {
  let socket, timer, stopped;
  let wait = 250;

  function connect() {
    const url = new URL(`/ws/runs/${run}/?${new URLSearchParams(parameters)}`, location.href);
    url.protocol = url.protocol.replace("http", "ws");
    socket = new WebSocket(url);
    socket.onopen = () => setOffline("socket", false);
    socket.onmessage = ({ data }) => {
      const message = JSON.parse(data);
      wait = 250;
      parameters.since = message.revision;
      onMessage(message);
    };
    socket.onclose = () => {
      if (stopped) return;
      setOffline("socket", true);
      // The run may be gone, or the sign-in may have ended, which only the page can say.
      if (wait === LONGEST_WAIT_MS) refresh();
      timer = setTimeout(connect, wait);
      wait = Math.min(2 * wait, LONGEST_WAIT_MS);
    };
  }

  connect();
  return () => {
    stopped = true;
    clearTimeout(timer);
    socket.onopen = socket.onmessage = null;
    if (socket.readyState === WebSocket.OPEN) socket.close();
    else socket.onopen = () => socket.close();
    setOffline("socket", false);
  };
}

/** Refreshes the page while `isStale()`. It rests longer when the server is slow, to leave it free. */
export function refresher(isStale, shortestRestMs) {
  let busy = false;
  return async () => {
    if (busy) return;
    busy = true;
    while (isStale()) {
      const began = performance.now();
      if (!document.hidden) await refresh();
      const rest = Math.max(shortestRestMs, (performance.now() - began) * Math.min(8, shortestRestMs / 50));
      await new Promise((resolve) => setTimeout(resolve, document.hidden ? 500 : Math.min(rest, 5000)));
    }
    busy = false;
  };
}
