sources += files(
  'abi.c',
  'calls.c',
'cfi.c',
  'effects.c',
  'epilogue.c',
  'expression.c',
  'frame.c',
  'idioms.c',
  'landmarks.c',
  'rule_book.c',
  'unwind.c',
  'walk.c',
)
