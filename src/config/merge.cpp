#include "config/merge.hpp"

#include <algorithm>

namespace berth::config {
namespace {

template <class T>
void merge_value(T& into, const T& later);

template <class T>
void merge_clusters(Clusters<T>& into, const Clusters<T>& later) {
  for (T cluster : later) {
    if (cluster.name.empty()) cluster.name = "default";
    const auto same = std::ranges::find(into, cluster.name, &T::name);
    merge_value(same != into.end() ? *same : into.emplace_back(), cluster);
  }
}

template <class T>
void merge_value(T& into, const T& later) {
  if constexpr (Described<T>) {
    for_each_field<T>([&](auto field) { merge_value(into.*field.pointer, later.*field.pointer); });
  } else if constexpr (std::is_same_v<T, Strings>) {
    into.insert(into.end(), later.begin(), later.end());
  } else if constexpr (is_instance<T, std::vector>) {
    merge_clusters(into, later);
  } else if constexpr (is_instance<T, std::map>) {
    for (const auto& [name, entry] : later) {
      into.insert_or_assign(name, entry);
    }
  } else if (later != T{}) {
    into = later;
  }
}

template <class T>
void list(const T& value, const std::string& path, std::vector<Setting>& settings) {
  if constexpr (Described<T>) {
    for_each_field<T>([&](auto field) {
      const auto& member = value.*field.pointer;
      constexpr bool inlined = Inlined<std::remove_cvref_t<decltype(member)>>;
      list(member, inlined ? path : path_to(path, key_of(field.name)), settings);
    });
  } else if constexpr (is_instance<T, std::map>) {
    settings.push_back({path, false});
    for (const auto& entry : value) {
      settings.push_back({path_to(path, entry.first), true});
    }
  } else if constexpr (is_instance<T, std::vector> && !std::is_same_v<T, Strings>) {
    settings.push_back({path, false});
    for (auto cluster : value) {
      cluster.name.clear();
      list(cluster, path, settings);
    }
  } else if constexpr (is_instance<T, std::optional>) {
    list(value.value_or(typename T::value_type{}), path, settings);
  } else {
    settings.push_back({path, value != T{}});
  }
}

}  // namespace

void merge(AgentConfig& into, const AgentConfig& later) {
  merge_value(into, later);
}

std::vector<Setting> list_settings(const AgentConfig& config) {
  std::vector<Setting> settings;
  list(config, "", settings);
  return settings;
}

std::vector<Setting> list_settings(const RawExecConfig& config) {
  std::vector<Setting> settings;
  list(config, "plugin.raw_exec.config", settings);
  return settings;
}

}  // namespace berth::config
