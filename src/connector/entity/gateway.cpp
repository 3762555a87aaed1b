#include "connector/entity/gateway.h"

#include "base/text.h"

namespace erne::entity {
namespace {

using store::EntityType;
using store::Mutation;
using store::TypePtr;

class OwnGateway final : public Gateway {
 public:
  explicit OwnGateway(store::Store& store) : store_(store) {}

  Result<TypePtr> find_type(const std::string& service) override { return store_.find_type(service); }
  Result<TypePtr> declare(const EntityType& type) override { return store_.declare(type); }
  Status write(const EntityType& type, std::span<const Mutation> mutations) override {
    return store_.write(type, mutations);
  }
  Status sync() override { return store_.sync(); }

 private:
  store::Store& store_;
};

class RemoteGateway final : public Gateway {
 public:
  explicit RemoteGateway(ServerAddress address) : client_(std::move(address)) {}

  Result<TypePtr> find_type(const std::string& service) override {
    ERNE_ASSIGN(const config::Node reply,
                client_.ask({.target = "/rest/entity-types", .patience = kPatience}).transform_error([](Error cause) {
                  if (cause.code == store::kNotFound) cause.code = "server";
                  return cause;
                }));
    for (const config::Node& item :
         reply.find("obj") != nullptr ? reply.find("obj")->items : std::span<const config::Node>()) {
      if (item.find("service") == nullptr || item.find("service")->text != service) continue;
      return EntityType::from_json(item).transform(
          [](EntityType type) { return std::make_shared<const EntityType>(std::move(type)); });
    }
    return error(store::kNotFound, "there is no service {}", quote(service));
  }

  Result<TypePtr> declare(const EntityType& type) override {
    ERNE_TRY(post("/rest/entity-types", type.to_json()));
    return std::make_shared<const EntityType>(type);
  }

  Status write(const EntityType& type, std::span<const Mutation> mutations) override {
    constexpr size_t kMostBytes = size_t{512} << 10U;
    const std::string route = "?serviceName=" + type.service;
    store::Row row(type);
    while (!mutations.empty()) {
      // One request removes, and the next writes. A row that is removed after it was written thus waits for another
      // pair.
      std::string removed;
      std::string written;
      absl::flat_hash_map<std::string_view, bool> is_written;
      for (; !mutations.empty() && removed.size() + written.size() < kMostBytes; mutations = mutations.subspan(1)) {
        const Mutation& next = mutations[0];
        if (next.kind != Mutation::Kind::Merge && is_written.contains(next.key)) break;
        if (next.kind != Mutation::Kind::Merge)
          removed += fmt::format(R"({}"{}")", removed.empty() ? "" : ",", store::key_text(next.key));
        if (next.kind == Mutation::Kind::Remove) continue;
        is_written[next.key] = true;
        row.load(next.key, next.fields);
        store::begin_entity(written += written.empty() ? "" : ",", row, {});
        written += '}';
      }
      if (!removed.empty()) ERNE_TRY(post("/rest/entities/delete" + route + "&byId=true", "[" + removed + "]"));
      if (!written.empty()) ERNE_TRY(post("/rest/entities" + route, "[" + written + "]"));
    }
    return {};
  }

  Status sync() override { return {}; }

 private:
  static constexpr std::chrono::seconds kPatience{60};

  Result<std::string> post(std::string target, std::string body) {
    return client_.send(
        {.method = "POST", .target = std::move(target), .body = std::move(body), .patience = kPatience});
  }

  ServerClient client_;
};

}  // namespace

std::unique_ptr<Gateway> own_gateway(store::Store& store) { return std::make_unique<OwnGateway>(store); }
std::unique_ptr<Gateway> remote_gateway(ServerAddress address) {
  return std::make_unique<RemoteGateway>(std::move(address));
}

}  // namespace erne::entity
