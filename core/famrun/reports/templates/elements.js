// Making elements. Text goes in only as text nodes, and whatever is empty is left out.

function html(tag, attributes, ...children) {
  const node = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children.flat().filter((child) => child || child === 0));
  return node;
}

const byId = (id) => document.getElementById(id);

// Pairs of a label and its content.
const labelled = (pairs) =>
  html(
    "dl",
    {},
    pairs
      .filter(([, content]) => content)
      .flatMap(([label, content]) => [html("dt", {}, label), html("dd", {}, content)]),
  );
