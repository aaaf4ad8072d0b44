const LOCALE = "en";
const UNITS = [["day", 86_400], ["hour", 3600], ["minute", 60], ["second", 1]];

export const NONE = "–";
export const number = (value, most = 0) => value?.toLocaleString(LOCALE, { maximumFractionDigits: most }) ?? NONE;
export const percent = (part, whole) => (whole ? `${Math.floor((1000 * part) / whole) / 10}%` : NONE);
export const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;
export const nameOf = (item) => item.title || item.item_id;
export const day = (moment) => new Date(moment).toLocaleDateString(LOCALE, { dateStyle: "medium" });
export const dayAndTime = (moment) =>
  new Date(moment).toLocaleString(LOCALE, { dateStyle: "medium", timeStyle: "short" });

export function duration(seconds) {
  const [unit, length] = UNITS.find(([, length]) => seconds >= 2 * length) ?? UNITS.at(-1);
  return counted(Math.round(seconds / length), unit);
}

/** An attribute's or a metadata field's values, each as text. */
export const textsOf = (values) =>
  [values].flat().map((value) => (typeof value === "object" ? JSON.stringify(value) : String(value)));
