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

/** The names that begin with the prefix, without it. */
export function namesAfter(storage, prefix) {
  try {
    const names = Object.keys(window[storage]).filter((name) => name.startsWith(`oda.${prefix}`));
    return names.map((name) => name.slice(`oda.${prefix}`.length));
  } catch {
    return [];
  }
}

export function forgetAll(storage, prefix = "") {
  for (const name of namesAfter(storage, prefix)) remember(storage, prefix + name, null);
}
