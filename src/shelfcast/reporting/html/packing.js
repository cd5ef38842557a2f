// Unpacks what packing.py packed, each piece once and only when it is asked for.
"use strict";

const settings = JSON.parse(document.getElementById("settings").textContent);

function remembered(work) {
  const results = new Map();
  return (key) => results.get(key) ?? results.set(key, work(key)).get(key);
}

async function unpack(id) {
  const text = atob(document.getElementById(id).textContent);
  const bytes = new Uint8Array(text.length);
  for (let at = 0; at < text.length; at++) bytes[at] = text.charCodeAt(at);
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"));
  return new Uint8Array(await new Response(stream).arrayBuffer());
}

const parsed = (bytes) => JSON.parse(new TextDecoder().decode(bytes));
const loadList = remembered(async (name) => parsed(await unpack(`list-${name}`)));
const loadBlock = remembered(async (id) => {
  const bytes = await unpack(id);
  const start = bytes.indexOf(10) + 1;
  return { bytes, start, ...parsed(bytes.subarray(0, start)) };
});

// The arrays of one "item" or "line" by name, and a line's `words`. Null if the report had no room for them.
async function loadRow(kind, place) {
  const id = `${kind}-${Math.floor(place / settings.block)}`;
  await pageLoaded;
  if (!document.getElementById(id)) return null;
  let { bytes, start, contents, words } = await loadBlock(id);
  const arrays = { ...(words.length && { words: words[place % settings.block] }) };
  for (const { name, rows, width, scale, planes } of contents) {
    if (place % settings.block >= rows) return null;
    const first = start + (place % settings.block) * width;
    arrays[name] = Array.from({ length: width }, (_, period) => {
      let code = 0;
      for (let plane = 0; plane < planes; plane++) code += bytes[first + plane * rows * width + period] * 256 ** plane;
      return code === 0 ? null : (code % 2 ? (code - 1) / 2 : -code / 2) / scale;
    });
    start += planes * rows * width;
  }
  return arrays;
}
