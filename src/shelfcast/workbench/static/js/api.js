// Calls to the JSON API. A refusal is thrown as an ApiError, whose message is for people.

export class ApiError extends Error {
  constructor(status, body) {
    super(body.error ?? `The server answered with status ${status}.`);
    Object.assign(this, { status, body });
  }
}

const OURS = { "X-Requested-With": "Shelfcast" }; // another site's page cannot send this header

// Lists repeat their name, objects become name=value pairs, and blanks are left out.
export function query(parameters = {}) {
  const pairs = Object.entries(parameters).flatMap(([name, value]) => {
    const values = value?.constructor === Object ? Object.entries(value).map(([k, v]) => `${k}=${v ?? ""}`) : [value].flat();
    return values.filter((each) => each != null && each !== "").map((each) => [name, each]);
  });
  return pairs.length ? `?${new URLSearchParams(pairs)}` : "";
}

export const address = (path, parameters) => `/api/${path}${query(parameters)}`;

async function call(method, url, body) {
  const headers = { ...OURS, ...(body !== undefined && { "Content-Type": "application/json" }) };
  const response = await fetch(url, { method, headers, body: JSON.stringify(body) }).catch(() => {
    throw new ApiError(0, { error: "The workbench does not answer. Check that shelfcast serve is still running." });
  });
  if (response.status === 401 && url !== "/api/login") location.reload();
  const answer = await response.json().catch(() => ({}));
  if (!response.ok) throw new ApiError(response.status, answer);
  return answer;
}

export const get = (path, parameters) => call("GET", address(path, parameters));
export const post = (path, body = {}) => call("POST", address(path), body);
export const remove = (path, parameters) => call("DELETE", address(path, parameters));

// Unlike fetch, XMLHttpRequest reports how much of a file is sent.
export function upload(path, file, onProgress) {
  return new Promise((resolve, reject) => {
    const request = new XMLHttpRequest();
    request.open("PUT", address(path, { name: file.name }));
    request.responseType = "json";
    Object.entries(OURS).forEach((pair) => request.setRequestHeader(...pair));
    request.upload.onprogress = (event) => onProgress(event.loaded / event.total);
    request.onerror = () => reject(new ApiError(0, { error: `${file.name} could not be sent.` }));
    request.onload = () =>
      request.status < 300 ? resolve(request.response) : reject(new ApiError(request.status, request.response ?? {}));
    request.send(file);
  });
}
