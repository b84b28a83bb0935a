// Browser storage can be full or switched off, and then things are merely not remembered.

export function recall(storage, name, otherwise) {
  try {
    return JSON.parse(window[storage].getItem(`oda.${name}`)) ?? otherwise;
  } catch {
    return otherwise;
  }
}

export function remember(storage, name, value) {
  try {
    if (value === null) window[storage].removeItem(`oda.${name}`);
    else window[storage].setItem(`oda.${name}`, JSON.stringify(value));
  } catch {}
}

export function forgetAll(storage, prefix = "") {
  try {
    const names = Object.keys(window[storage]).filter((name) => name.startsWith(`oda.${prefix}`));
    for (const name of names) window[storage].removeItem(name);
  } catch {}
}
