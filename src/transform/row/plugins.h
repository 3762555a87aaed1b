#pragma once

#include "api/plugin.h"

/// The transforms that take one row at a time.
namespace erne {

Plugin sql_transform();
Plugin filter_transform();
Plugin field_mapper_transform();
Plugin copy_transform();
Plugin field_rename_transform();
Plugin table_rename_transform();
Plugin replace_transform();
Plugin split_transform();
Plugin regex_extract_transform();
Plugin json_path_transform();
Plugin filter_row_kind_transform();
Plugin row_kind_extractor_transform();
Plugin metadata_transform();

}  // namespace erne
