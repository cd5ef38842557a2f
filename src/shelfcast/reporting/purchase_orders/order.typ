// The layout of a purchase order and of a pick list. pdf.py gives it every text, ready to print.
#let order = json(bytes(sys.inputs.order))
#let ink = rgb("#1F3A5F")
#let faint = luma(110)

#set document(title: order.title)
#set text(font: ("Arial", "Helvetica", "Liberation Sans", "Inter", "Noto Sans", "DejaVu Sans"), size: 8.5pt)
#set page(paper: "a4", margin: 16mm, footer: context text(fill: faint)[
  #order.title #h(1fr) Page #counter(page).display("1 of 1", both: true)
])

#text(size: 18pt, weight: "bold", fill: ink, order.title)
#h(1em) #text(size: 12pt, weight: "bold", fill: rgb("#B42318"), order.status)
#h(1fr) #order.date
#v(3mm)
#grid(columns: (1fr, 1fr, 1fr), gutter: 6mm, ..order.parties.map(((heading, name, address)) => [
  #text(fill: faint, heading) \ #strong(name) \ #address
]))
#v(3mm)

// A long code may break anywhere, so that it cannot push the figures off the page.
#show regex("[!-~]{24,}"): long => long.text.clusters().join(box())
#table(
  columns: order.columns.map(column => if column.wide { 1fr } else { auto }),
  align: order.columns.map(column => if column.text { left } else { right }),
  inset: (x: 4pt, y: 5pt),
  stroke: (x, y) => (bottom: 0.4pt + luma(205)),
  fill: (x, y) => if y == 0 { ink },
  table.header(..order.columns.map(column => text(fill: white, weight: "bold", column.name))),
  ..order.cells.enumerate().map(((place, cell)) => {
    let column = order.columns.at(calc.rem(place, order.columns.len()))
    if column.text and not column.wide and cell.len() > 24 { box(width: 28mm, cell) } else { cell }
  }),
)
#align(right, order.totals.enumerate().map(((place, line)) => {
  if place > 0 { text(size: 11pt, weight: "bold", line) } else { line }
}).join(parbreak()))
#order.note
