// Users' names only ever become text nodes and attribute values, never markup.

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function button(text, onclick) {
  return element("button", { type: "button", onclick }, text);
}

function toolbar(...children) {
  return element("div", { className: "tools" }, ...children);
}

function download(href, name) {
  element("a", { href, download: name }).click();
}

function thousands(number) {
  return Math.round(number).toLocaleString("en");
}
