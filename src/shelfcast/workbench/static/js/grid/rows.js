// The rows of a grid, fetched a page at a time as they come into view.

const PAGE = 100;
const MAX_REQUEST = 5000; // rows, which is the API's limit

export class Rows {
  // load(offset, limit) gives { rows, total } and anything else that the screen wants.
  constructor(load) {
    this.load = load;
    this.total = 0;
    this.known = new Map();
    this.asked = new Map(); // by page, the request that brings it
  }

  at(index) {
    return this.known.get(index);
  }

  // Resolves when rows `first` to `last` are here, with the last answer that was needed.
  async need(first, last) {
    const pages = [];
    for (let page = Math.floor(first / PAGE); page <= Math.floor(last / PAGE); page++) pages.push(page);
    const missing = pages.filter((page) => !this.asked.has(page));
    while (missing.length) {
      const run = [missing.shift()];
      while (missing[0] === run.at(-1) + 1 && run.length * PAGE < MAX_REQUEST) run.push(missing.shift());
      const request = this.#fetch(run);
      run.forEach((page) => this.asked.set(page, request));
    }
    return (await Promise.all(pages.map((page) => this.asked.get(page)))).at(-1);
  }

  async #fetch(pages) {
    const offset = pages[0] * PAGE;
    try {
      const answer = await this.load(offset, pages.length * PAGE);
      this.total = answer.total;
      answer.rows.forEach((row, place) => this.known.set(offset + place, row));
      return answer;
    } catch (error) {
      pages.forEach((page) => this.asked.delete(page));
      throw error;
    }
  }

  // Changed rows keep their places, so that nothing moves under the cursor.
  patch(changed) {
    const byId = new Map(changed.map((row) => [row.id, row]));
    for (const row of this.known.values()) Object.assign(row, byId.get(row.id));
  }
}
