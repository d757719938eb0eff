embed = find_program('embed')
foreach name, inputs : {
  'common_script': [
    'common/words.js',
    'common/dom.js',
    'common/unpack.js',
    'common/search.js',
    'common/address.js',
    'common/boxes.js',
    'common/placing.js',
    'common/flames.js',
    'common/table.js',
    'common/shell.js',
  ],
  'diff_body': ['diff/diff.html'],
  'diff_script': ['diff/diff.js'],
  'image_script': ['common/unpack.js', 'common/search.js', 'image/image.js'],
  'image_style': ['image/image.css'],
  'page_body': ['profile/page.html'],
  'page_script': [
    'profile/data.js',
    'profile/colors.js',
    'profile/state.js',
    'profile/paths.js',
    'profile/lanes.js',
    'profile/tally.js',
    'profile/command.js',
    'profile/figures.js',
    'profile/charts.js',
    'profile/navigation.js',
    'profile/timeline.js',
    'profile/graphs.js',
    'profile/code.js',
    'profile/functions.js',
    'profile/overview.js',
    'profile/main.js',
  ],
  'page_style': ['common/page.css'],
}
  sources += custom_target(
    input: inputs,
    output: name + '.h',
    command: [embed, '@INPUT@'],
    capture: true,
  )
endforeach
sources += files('assets.c', 'listings.c', 'packing.c', 'page.c', 'page_data.c')
