#include "present/page/assets.h"

const char page_body[] = {
#include "present/page/page_body.h"
};

const char page_script[] = {
#include "present/page/page_script.h"
};

const char page_style[] = {
#include "present/page/page_style.h"
};

const char image_script[] = {
#include "present/page/image_script.h"
};

const char image_style[] = {
#include "present/page/image_style.h"
};

const char common_script[] = {
#include "present/page/common_script.h"
};

const char diff_body[] = {
#include "present/page/diff_body.h"
};

const char diff_script[] = {
#include "present/page/diff_script.h"
};
