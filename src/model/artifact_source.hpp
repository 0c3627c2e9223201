#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "base/result.hpp"
#include "base/values.hpp"

// An artifact's `source` and `options`, in the forms that Nomad takes. No error here quotes a URL's
// password or query, which may be secret.
namespace berth {

struct Digest {
  std::string algorithm;  // "md5", "sha1", "sha256" or "sha512".
  std::string hex;        // In lower case.
  bool operator==(const Digest&) const = default;
};

enum class Packing : uint8_t {
  none,
  archive,     // tar or zip, compressed or not.
  compressed,  // One file.
};

struct ArtifactSource {
  bool is_git = false;
  std::string url;     // Without the subdirectory and the options below.
  std::string subdir;  // The part to keep. Its names may be patterns.

  std::string file_name;  // For the download, once it is no longer compressed. Empty if the URL has none.
  Packing packing = Packing::none;
  Digest digest;
  std::string digest_url;  // Of a file that lists the digest.

  std::string ref;
  int64_t depth = 0;
  std::string ssh_key;
};

Result<ArtifactSource> parse_artifact_source(std::string_view source, const StringMap& options);

// Whether it names S3, Google Cloud Storage or Mercurial. It may still hold ${...}.
bool needs_unbuilt_getter(std::string_view source);

// For messages: without the login and the query.
std::string public_url(std::string_view url);

// The last name of a URL's path, decoded.
std::string url_file_name(std::string_view url);

// "ALGORITHM:HEX", or the digits alone.
Result<Digest> parse_digest(std::string_view text);

// From a list as sha256sum and its kin write it, in the GNU or the BSD style.
Result<Digest> find_digest(std::string_view list, std::string_view file_name);

}  // namespace berth
