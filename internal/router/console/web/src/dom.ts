// Pages are described afresh at each change and patched into place, which keeps focus, selection and
// typed text. Strings only ever become text nodes and attribute values.

type Props = Record<string, string | number | boolean | undefined | ((event: Event) => void)>;

export interface Tag {
  name: string;
  props: Props;
  children: Child[];
}

export type Child = Tag | string | number | false | undefined | Child[];

/** Describes an element. Its `key`, or else its id or class, ties it to one node. */
export function h(name: string, props: Props = {}, ...children: Child[]): Tag {
  return { name, props, children };
}

const drawn = new WeakMap<Node, Tag>();

function flatten(child: Child): (Tag | string)[] {
  if (Array.isArray(child)) return child.flatMap(flatten);
  if (child === false || child === undefined) return [];
  return [typeof child === "number" ? String(child) : child];
}

function identity(tag: Tag | string | undefined): string {
  return typeof tag === "object" ? `${tag.name} ${tag.props.key ?? tag.props.id ?? tag.props.class ?? ""}` : "";
}

export function render(parent: Element, content: Child): void {
  const spare = new Map<string, ChildNode[]>();
  for (const node of parent.childNodes) {
    const id = identity(drawn.get(node));
    spare.set(id, [...(spare.get(id) ?? []), node]);
  }
  const nodes = flatten(content).map((tag) => patch(spare.get(identity(tag))?.shift(), tag));
  for (const node of [...spare.values()].flat()) node.remove();
  let next = parent.firstChild;
  for (const node of nodes) {
    if (node === next) next = next.nextSibling;
    else parent.insertBefore(node, next);
  }
}

function patch(old: ChildNode | undefined, tag: Tag | string): ChildNode {
  if (typeof tag === "string") {
    const text = old ?? document.createTextNode("");
    if (text.nodeValue !== tag) text.nodeValue = tag;
    return text;
  }
  const element = old instanceof Element ? old : document.createElement(tag.name);
  const before = drawn.get(element)?.props ?? {};
  for (const name of Object.keys({ ...before, ...tag.props })) {
    const value = tag.props[name];
    if (value === before[name] || name === "key") continue;
    if (name.startsWith("on")) Reflect.set(element, name, typeof value === "function" ? value : null);
    else if (value === undefined || value === false) element.removeAttribute(name);
    else element.setAttribute(name, value === true ? "" : String(value));
  }
  drawn.set(element, tag);
  render(element, tag.children);
  return element;
}

export function find<T extends Element>(selector: string, type: new () => T): T {
  const element = document.querySelector(selector);
  if (!(element instanceof type)) throw new Error(`the page has no ${selector}`);
  return element;
}

/** Makes a form's submit handler, which gets a reader of the form's fields. */
export function submitted(handle: (field: (name: string) => string) => void): (event: Event) => void {
  return (event) => {
    event.preventDefault();
    const data = new FormData(event.target as HTMLFormElement);
    handle((name) => String(data.get(name) ?? "").trim());
  };
}
