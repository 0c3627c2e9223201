# From the server and the scheduler it takes only their pure rules, so that it cannot disagree with them.
berth_library(why USES model store PRIVATE_USES scheduler server volumes)
