#pragma once

#include <cstdint>
#include <map>
#include <string>

#include "base/fields.hpp"
#include "base/time.hpp"
#include "base/values.hpp"

// What a client stores of a task's supplies: its templates, identities and Vault token. Digests stand for
// their content.
namespace berth::client {

struct RenderedFile {
  std::string digest;
  Timestamp time;        // What the template took for the present, so that it can give the same text again.
  bool written = false;  // If not, the file may still be as it was before.
  std::string previous;  // The digest of that, if there was one.
  bool operator==(const RenderedFile&) const = default;
};
BOOST_DESCRIBE_STRUCT(RenderedFile, (), (digest, time, written, previous))

struct SupplyRecord {
  uint64_t seed = 0;    // For digests, and for functions that choose at random.
  std::string boot_id;  // The boot in which `files` were written.
  std::map<std::string, RenderedFile, std::less<>> files;  // By destination, as the job writes it.
  StringMap given;  // By supply: the digest that the present run began with, or has been told of.
  bool operator==(const SupplyRecord&) const = default;
};
BOOST_DESCRIBE_STRUCT(SupplyRecord, (), (seed, boot_id, files, given))

}  // namespace berth::client
