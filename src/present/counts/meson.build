sources += files(
  'changes.c',
  'csv.c',
  'details.c',
  'json.c',
  'text.c',
  'trial_json.c',
  'trial_text.c',
  'format.c',
)
