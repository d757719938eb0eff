sources += files(
  'call_tree.c',
  'key_values.c',
  'memory_access.c',
  'name_set.c',
  'row_tree.c',
  'sort_key.c',
  'stack_pattern.c',
  'subtree.c',
  'table.c',
  'table_callers.c',
  'view.c',
)
