// The cell with the cursor, and the block of cells between it and another corner.

const clamp = (value, most) => Math.max(0, Math.min(value, most));

export class Selection {
  cursor = { row: 0, column: 0 };
  corner = this.cursor;

  get block() {
    const [top, bottom] = [this.cursor.row, this.corner.row].sort((a, b) => a - b);
    const [left, right] = [this.cursor.column, this.corner.column].sort((a, b) => a - b);
    return { top, bottom, left, right };
  }

  get single() {
    return this.cursor.row === this.corner.row && this.cursor.column === this.corner.column;
  }

  has(row, column) {
    const { top, bottom, left, right } = this.block;
    return row >= top && row <= bottom && column >= left && column <= right;
  }

  moveTo(row, column, size, extend = false) {
    this.corner = { row: clamp(row, size.rows - 1), column: clamp(column, size.columns - 1) };
    if (!extend) this.cursor = this.corner;
  }

  // Where a key leads, as in Excel; undefined if it is not one that moves.
  target({ key, ctrlKey, metaKey, shiftKey }, pageRows) {
    const { row, column } = shiftKey ? this.corner : this.cursor;
    const step = ctrlKey || metaKey ? Infinity : 1;
    return {
      ArrowUp: [row - step, column],
      ArrowDown: [row + step, column],
      ArrowLeft: [row, column - step],
      ArrowRight: [row, column + step],
      PageUp: [row - pageRows, column],
      PageDown: [row + pageRows, column],
      Home: [step > 1 ? 0 : row, 0],
      End: [step > 1 ? Infinity : row, Infinity],
    }[key];
  }
}
