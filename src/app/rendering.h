#pragma once

#include "alert/model/catalog.h"
#include "app/provider.h"

/// What a provider becomes on one site.
namespace erne::app {

/// Such as `SYSTEM_METRIC_STREAM_SANDBOX`, for applications and streams.
std::string id_on_site(std::string_view name, std::string_view site);

/// The defaults, with `given` over them. It fails for a setting that is unknown, or required and empty.
Result<Json> complete_settings(const Provider& provider, const Json& given);
/// Its settings, `siteId`, and the ids of its own streams and of those of the site's other applications.
config::Variables variables_of(const Json& installed, const alert::Catalog& catalog);
Result<std::string> job_of(const Provider& provider, const Json& installed);

/// Adds the edits that bring its streams, policies and dashboards about, and notes those in `installed`. A policy that
/// someone has deleted or given another query stays so, and so does any other member that someone has changed.
Status render(const Provider& provider, const alert::Catalog& catalog, Json& installed,
              std::vector<alert::Edit>& edits);

}  // namespace erne::app
