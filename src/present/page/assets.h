// The texts of the files in the folders beside this one, which the build embeds.
#pragma once

extern const char common_script[], page_style[]; // Of every page.
extern const char page_body[], page_script[];	 // Of a profile's.
extern const char diff_body[], diff_script[];	 // Of a comparison's.
extern const char image_script[], image_style[]; // Of the SVG flame graph.
