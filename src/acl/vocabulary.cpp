#include "acl/vocabulary.hpp"

namespace berth::acl {
namespace {

Vocabulary namespace_vocabulary() {
  return {
      .policies = {{"deny", "deny"},
                   {"read",
                    "list-jobs parse-job read-job host-volume-read list-scaling-policies read-scaling-policy "
                    "read-job-scaling"},
                   {"write",
                    "list-jobs parse-job read-job submit-job dispatch-job scale-job read-fs alloc-exec "
                    "alloc-lifecycle csi-write-volume csi-mount-volume host-volume-create "
                    "list-scaling-policies read-scaling-policy read-job-scaling submit-recommendation"},
                   {"scale",
                    "read-job scale-job list-scaling-policies read-scaling-policy read-job-scaling "
                    "submit-recommendation"}},
      .capabilities =
          "deny list-jobs parse-job read-job submit-job dispatch-job scale-job read-job-scaling "
          "list-scaling-policies read-scaling-policy read-logs read-fs alloc-exec alloc-node-exec "
          "alloc-lifecycle csi-register-plugin csi-write-volume csi-read-volume csi-list-volume "
          "csi-mount-volume host-volume-create host-volume-register host-volume-read host-volume-write "
          "host-volume-delete sentinel-override submit-recommendation register-job revert-job deregister-job "
          "purge-job evaluate-job plan-job tag-job-version stable-job force-periodic-job fail-deployment "
          "pause-deployment promote-deployment unblock-deployment cancel-deployment "
          "set-alloc-health-deployment gc-allocation pause-allocation delete-service-registration",
      .implied = {{"list-jobs", "csi-list-volume"},
                  {"read-job", "csi-read-volume"},
                  {"submit-job",
                   "register-job revert-job purge-job evaluate-job plan-job tag-job-version stable-job "
                   "force-periodic-job fail-deployment pause-deployment promote-deployment "
                   "set-alloc-health-deployment gc-allocation delete-service-registration"},
                  {"purge-job", "deregister-job"},
                  {"read-fs", "read-logs"},
                  {"csi-write-volume", "csi-read-volume"},
                  {"csi-mount-volume", "csi-read-volume"},
                  {"csi-read-volume", "csi-list-volume"},
                  {"host-volume-write", "host-volume-register host-volume-delete"},
                  {"host-volume-register", "host-volume-create"},
                  {"host-volume-create", "host-volume-read"}}};
}

std::map<std::string_view, Vocabulary> all_vocabularies() {
  const Vocabulary coarse{.policies = {{"deny", "deny"}, {"read", "read"}, {"write", "read write"}}};
  return {
      {"namespace", namespace_vocabulary()},
      {"path",
       {.capabilities = "deny list read write destroy", .implied = {{"read", "list"}, {"write", "list"}}}},
      {"node_pool",
       {.policies = {{"deny", "deny"}, {"read", "read"}, {"write", "read write delete"}},
        .capabilities = "deny read write delete"}},
      {"host_volume",
       {.policies = {{"deny", "deny"}, {"read", "mount-readonly"}, {"write", "mount-readwrite"}},
        .capabilities = "deny mount-readonly mount-readwrite",
        .implied = {{"mount-readwrite", "mount-readonly"}}}},
      {"operator",
       {.policies = {{"deny", "deny"},
                     {"read", "read license-read keyring-read"},
                     {"write",
                      "read write license-read snapshot-save keyring-read keyring-rotate keyring-delete"}},
        .capabilities = "deny license-read snapshot-save keyring-read keyring-rotate keyring-delete"}},
      // Nomad takes "write" here, and allows nothing for it.
      {"plugin",
       {.policies = {{"deny", "deny"}, {"list", "list"}, {"read", "list read"}, {"write", "write"}}}},
      {"node", coarse},
      {"agent", coarse},
      {"quota", coarse},
  };
}

}  // namespace

const Vocabulary* vocabulary_of(std::string_view block_type) {
  static const std::map<std::string_view, Vocabulary> all = all_vocabularies();
  const auto found = all.find(block_type);
  return found == all.end() ? nullptr : &found->second;
}

Capabilities spell_out(const Vocabulary& vocabulary, std::string_view list) {
  Capabilities all;
  for (const std::string_view capability : split(list, ' ')) {
    add_capabilities(all, {std::string(capability)});
    if (const auto implied = vocabulary.implied.find(capability); implied != vocabulary.implied.end())
      add_capabilities(all, spell_out(vocabulary, implied->second));
  }
  return all;
}

}  // namespace berth::acl
