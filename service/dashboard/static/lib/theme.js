// The system's colour scheme, until someone picks the other.
const STORED_THEME = "kgrec.theme";

export function applyTheme() {
  document.documentElement.style.colorScheme = localStorage.getItem(STORED_THEME) ?? "";
}

export function switchTheme() {
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  const next = (localStorage.getItem(STORED_THEME) ?? system) === "dark" ? "light" : "dark";
  if (next === system) localStorage.removeItem(STORED_THEME);
  else localStorage.setItem(STORED_THEME, next);
  applyTheme();
}
