sources += files('flame_tree.c', 'marked_stack.c', 'timeline.c')
