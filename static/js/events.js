/** Listens on the document, so that the handler also serves elements that arrive later. */
export function on(type, selector, handler) {
  document.addEventListener(type, (event) => {
    const element = event.target.closest?.(selector);
    if (element) handler(event, element);
  });
}

export const byId = (id) => document.getElementById(id);
export const withCommandKey = (event) => event.ctrlKey || event.metaKey;
// Safari ends a composition before it reports the key that ended it, and marks that key with 229.
export const isComposing = (event) => event.isComposing || event.keyCode === 229;
