#pragma once

#include "api/router.hpp"
#include "client/client.hpp"
#include "client/disk_transfers.hpp"

namespace berth::api {

// /v1/client/allocation/{id}/snapshot: the allocation's disk as a tar archive.
Routes snapshot_routes(const client::Client& client, client::DiskTransfers& transfers);

}  // namespace berth::api
