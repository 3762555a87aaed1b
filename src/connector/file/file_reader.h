#pragma once

#include "api/source.h"
#include "connector/file/read_plan.h"

namespace erne::file {

/// Each file is a split. A reader that resumes keeps those files it began with that are still in `files`.
Result<std::unique_ptr<Reader>> open_file_reader(const ReadPlan& plan, std::span<const storage::Listed> files,
                                                 const ReaderContext& context);
std::unique_ptr<Enumerator> make_file_enumerator(const ReadPlan& plan, Span path);
/// It has one split, which never ends.
Result<std::unique_ptr<Reader>> open_watching_reader(const ReadPlan& plan, const ReaderContext& context);

/// For `erne state`.
Result<std::vector<std::string>> describe_file_reader(std::string_view state);
Result<std::vector<std::string>> describe_watching_reader(std::string_view state);

}  // namespace erne::file
