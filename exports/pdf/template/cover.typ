// The cover of an exam and its formula sheet. `cover_source.py` generates the calls.

#import "layout.typ": *

// `details` has pairs of a name and a value.
#let cover-title(course, title, details, identity) = {
  align(center, {
    v(6mm)
    if course != "" { block(below: 1.3em, text(size: 1.2em, course)) }
    show heading: set text(size: 1.4em)
    heading(level: 1, title)
    block(above: 1.6em, below: 1.6em, width: 100%, stroke: (y: hairline), inset: (y: 0.9em), grid(
      columns: 2,
      align: (right, left),
      column-gutter: 1em,
      row-gutter: 0.7em,
      ..details.map(((name, value)) => (strong(name), value)).flatten(),
    ))
  })
  identity-box(identity)
}

#let cover-section(title, body) = {
  block(above: 1.6em, below: 0.8em, sticky: true, heading(level: 2, title))
  body
}

// A row for each problem. The last of `rows` is the total.
#let points-table(header, ..rows) = keep-together(auto, table(
  columns: if header.len() == 2 { (9em, auto) } else { (auto, 1fr, auto) },
  align: (x, _) => if x == header.len() - 1 { right } else { left },
  stroke: (x: none, y: 0.3pt + luma(70%)),
  inset: (x: 0.7em, y: 0.45em),
  table.hline(stroke: 0.8pt + black),
  table.header(..header),
  table.hline(stroke: 0.4pt + black),
  ..rows.pos().slice(0, -1).flatten(),
  table.hline(stroke: 0.4pt + black),
  ..rows.pos().last().map(strong),
  table.hline(stroke: 0.8pt + black),
))

// A column for each of many problems, `column-count` to a line. Each entry has a label and its points.
#let points-strips(column-count, ..entries) = for strip in entries.pos().chunks(column-count) {
  set text(size: 0.82em)
  block(spacing: 0.5em, breakable: false, layout(region => table(
    columns: (5.4em, ..((region.width - 5.4em) / column-count,) * strip.len()),
    align: (x, _) => if x == 0 { left } else { center },
    stroke: 0.4pt + luma(60%),
    inset: (x: 0.3em, y: 0.33em),
    table.header(..("Problem", ..strip.map(array.first)).map(strong)),
    "Points",
    ..strip.map(array.last),
  )))
}

#let formula-sheet(body) = {
  pagebreak(weak: true)
  heading(level: 2, text(size: 1.25em, "Formula sheet"))
  body
}
