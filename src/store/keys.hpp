#pragma once

#include <string>
#include <string_view>

#include "model/allocation.hpp"
#include "model/job.hpp"
#include "model/volume_names.hpp"

namespace berth::store {

// Joins the parts of a key. No name may contain it, and it sorts before every other character.
inline constexpr char key_separator = '\0';

inline std::string job_key(std::string_view namespace_, std::string_view job_id) {
  std::string key(namespace_);
  key += key_separator;
  return key.append(job_id);
}

inline std::string job_key(const Job& job) {
  return job_key(*job.namespace_, *job.id);
}

// The key of the job that an allocation, evaluation, deployment or summary belongs to.
template <class T>
std::string owner_key(const T& object) {
  return job_key(object.namespace_, object.job_id);
}

inline std::string volume_key(std::string_view namespace_, const VolumeId& id) {
  return job_key(namespace_, id.text);
}

inline std::string variable_key(std::string_view namespace_, std::string_view path) {
  return job_key(namespace_, path);
}

// The disk that a CSI volume, a claim or an attachment is about. Those of one plugin share a prefix.
template <class T>
std::string disk_key(const T& object) {
  return object.plugin_id + key_separator + object.external_id.text;
}

// Versions are told apart by job_modify_index, which a purge does not start afresh. They sort by it.
inline std::string version_key(std::string_view job_key, uint64_t job_modify_index) {
  return fmt::format("{}{}{:020}", job_key, key_separator, job_modify_index);
}

}  // namespace berth::store
