#pragma once

#include "base/secrets.h"
#include "server/jobs/job_record.h"

/// Job files as they may be shown.
namespace erne::server {

/// The start and the size of each.
std::vector<std::pair<size_t, size_t>> places_of_secrets(std::string_view text, const Secrets& secrets);
/// Masks those places, the known secrets, and all that looks like a secret, even in a comment.
std::string masked_job_file(const Submission& submission, std::span<const std::pair<size_t, size_t>> places,
                            const Secrets& known);

}  // namespace erne::server
