# Your own file: CSV, TSV, Excel, Parquet, ARFF, LIBSVM or .npz. See docs/own_data.md.
defaults:
  - /base_split@_here_

_target_: pcbench.sweep.components.table.Table
name: table
path: null
label: null # the column of classes; null: there is none
valid_path: null # null: 15% of the rows in path
test_path: null
ignore: [] # columns to leave out
keep: [] # columns to take as they are, though they seem wild, an identifier or the label again
categorical: [] # columns of categories, also where they are written as numbers
continuous: [] # columns of real numbers, also where they are whole, or 0 and 1
binary: null # false: every number is real; true: every column is a bit; null: by the training rows
missing: [NA, N/A, n/a, NaN, nan, "#N/A", "NULL", "null", "?"] # besides empty cells
wild: null # a value far from the rest of its column: missing or keep; null: ask
keep_repeats: false # whether equal real-valued rows may lie in different splits
drop_unlabelled: false
drop_classes: []
fold_case: null # whether Cat and cat are one class or category; null: ask if it matters
label_suffix: "" # to cut from the labels that end in it
header: null # null: the first row below any title; ask if that looks like values
skip_rows: 0 # above the header
delimiter: null # comma, semicolon, tab, pipe or space; null: whichever of the first four fits
quotes: null # false: quotes are plain text; null: true, unless one seems to be left open
decimal: null # point or comma; null: point, or what a file with semicolons shows; ask if in doubt
thousands: false # whether digits may be grouped, as in 1,234.5
encoding: utf-8-sig # UTF-8, with or without a byte-order mark
sheet: null # null: the only one that holds anything
