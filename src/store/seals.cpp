#include "store/seals.hpp"

#include <stdexcept>

// A sealed record is "sealed:KEY_ID:" and then the ciphertext. The wrapping key's ID is empty.
namespace berth::store {
namespace {

constexpr std::string_view seal_mark = "sealed:";

std::string binding_of(Place place) {
  return fmt::format("{}{}{}", place.table, key_separator, place.key);
}

bool has_mount_flags(const std::optional<CsiMountOptions>& options) {
  return options && !options->mount_flags.empty();
}

}  // namespace

bool holds_secrets(const AclToken& /*token*/) {
  return true;
}

bool holds_secrets(const Variable& /*variable*/) {
  return true;
}

bool holds_secrets(const CsiVolume& volume) {
  return !volume.secrets.empty() || has_mount_flags(volume.mount_options);
}

bool holds_secrets(const CsiAttachment& attachment) {
  return !attachment.orphaned_secrets.empty() || has_mount_flags(attachment.mount_options);
}

std::string seal(const Crypto& crypto, const RootKey* key, Place place, std::string_view json) {
  const Result<std::string> sealed = key != nullptr ? crypto.seal(key->secret.data, binding_of(place), json)
                                                    : crypto.wrap(binding_of(place), json);
  if (!sealed) throw std::runtime_error(sealed.error().message);
  return fmt::format("{}{}:{}", seal_mark, key != nullptr ? key->key_id : "", *sealed);
}

bool is_sealed(std::string_view record) {
  return record.starts_with(seal_mark);
}

Result<std::string> unseal(const Crypto& crypto, const State& state, Place place, std::string_view record) {
  record.remove_prefix(seal_mark.size());
  const size_t colon = record.find(':');
  if (colon == std::string_view::npos) return failure("it names no key");
  const std::string_view key_id = record.substr(0, colon);
  const std::string_view sealed = record.substr(colon + 1);
  if (key_id.empty()) return crypto.unwrap(binding_of(place), sealed);
  const Ref<RootKey> key = state.find<RootKey>(key_id);
  if (!key) return failure("it is encrypted with the root key {}, which is missing", quote(key_id));
  return crypto.open(key->secret.data, binding_of(place), sealed);
}

}  // namespace berth::store
