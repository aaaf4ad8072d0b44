import { useLayoutEffect, useState } from "./html.js";

/** The width of a ref's element, as it changes; 0 until it is laid out. */
export function useWidth(holder) {
  const [width, setWidth] = useState(0);
  useLayoutEffect(() => {
    const observer = new ResizeObserver(([{ contentRect }]) => setWidth(Math.floor(contentRect.width)));
    observer.observe(holder.current);
    return () => observer.disconnect();
  }, []);
  return width;
}
