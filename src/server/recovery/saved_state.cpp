#include "server/recovery/saved_state.hpp"

#include <algorithm>

#include "base/version.hpp"
#include "store/entries.hpp"
#include "store/persistence.hpp"
#include "store/seals.hpp"

namespace berth::server {
namespace {

// A snapshot must open on any server, so it carries the root keys, and sealing its records with those would
// protect nothing. Unsealed, they also encode to the same bytes each time, as snapshot::Writer needs.
class NoSeals final : public Crypto {
 public:
  Result<std::string> seal(std::string_view /*key*/, std::string_view binding,
                           std::string_view plain) const override {
    return wrap(binding, plain);
  }
  Result<std::string> open(std::string_view /*key*/, std::string_view binding,
                           std::string_view sealed) const override {
    return unwrap(binding, sealed);
  }
  Result<std::string> wrap(std::string_view /*binding*/, std::string_view plain) const override {
    return std::string(plain);
  }
  Result<std::string> unwrap(std::string_view /*binding*/, std::string_view wrapped) const override {
    return std::string(wrapped);
  }

  // Records need none of these.
  std::string new_key() const override { return ""; }
  Result<KeyPair> new_key_pair() const override { return failure("a snapshot makes no keys"); }
  Result<std::string> sign(const std::string& /*private_key*/, std::string_view /*text*/) const override {
    return failure("a snapshot signs nothing");
  }
  bool verify(const std::string& /*private_key*/, std::string_view /*text*/,
              std::string_view /*signature*/) const override {
    return false;
  }
};

Status check_whole(const store::State& state) {
  Status whole = state.cluster().id.empty() ? invalid("it names no cluster") : Status();
  store::for_each_stored_type([&]<class T>(std::type_identity<T>) {
    for (const auto& [key, object] : state.table<T>().rows()) {
      if (key != store::key_of(*object)) whole = invalid("the record {} is under another's key", quote(key));
      if constexpr (store::Sealable<T>) {
        if (!object->sealed_with.empty() && !state.find<RootKey>(object->sealed_with))
          whole = invalid("it lacks the root key {}", quote(object->sealed_with));
      }
    }
  });
  return whole;
}

}  // namespace

Result<Ref<snapshot::Contents>> capture_state(const Context& context) {
  const store::State& state = context.state();
  if (state.cluster().id.empty()) return Error{ErrorKind::unavailable, "this server has no state yet"};
  return share(
      snapshot::Contents{.origin = {.state_format = store::format_version,
                                    .release = std::string(berth_version()),
                                    .cluster_id = state.cluster().id,
                                    .created = context.executor.wall_time()},
                         .index = context.store.index(),
                         .records = store::base_for(state, context.store.index(), share(NoSeals()))});
}

Result<SavedState> read_saved_state(std::string_view file) {
  const Result<snapshot::Archive> archive = snapshot::Archive::open(file);
  if (!archive) return archive.error();
  const snapshot::Origin& origin = archive->origin();
  if (origin.state_format > store::format_version) {
    return invalid(
        "the snapshot is from Berth {}, with its state in format {}, and this server reads up to {}; "
        "upgrade the servers first",
        quote(origin.release), origin.state_format, store::format_version);
  }
  SavedState saved;
  const Result<uint64_t> index =
      store::read_base([&](const auto& visit) { return archive->read(visit); }, NoSeals(), saved.state);
  const Status usable = index ? check_whole(saved.state) : index.error();
  if (!usable) return invalid("the snapshot cannot be restored: {}", usable.error().message);
  saved.index = *index;
  return saved;
}

}  // namespace berth::server
