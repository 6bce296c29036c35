# What each NATS user may do. Of the services, only the executor may publish orders. Beside these lists, a user
# - subscribes to _INBOX_USER.> and barcast-members.USER, and publishes to the latter;
# - publishes to barcast-stored.X for each X of its own that starts with "barcast." or "barcast-uploads.".
#   That is the notice of a message, and it may carry the message itself.
subscribe:
  - barcast-news.*.*
  - barcast-stored.>
  - barcast-freed.>
# What every user may publish to, and then what each may.
all:
  - barcast-stored.$KV.>
  - barcast-freed.>
  - $JS.API.INFO
  - $JS.API.STREAM.INFO.*
  - $JS.API.STREAM.PURGE.*
  - $JS.API.STREAM.MSG.*.*
  - $JS.API.DIRECT.GET.>
  - $JS.API.CONSUMER.>
  - $JS.ACK.>
  - $JS.FC.>
  - $KV.barcast_status.>
  - barcast-aside
  # Whoever connects first creates what all runs share.
  - $JS.API.STREAM.CREATE.KV_barcast_runs
  - $JS.API.STREAM.CREATE.KV_barcast_status
  - $JS.API.STREAM.CREATE.KV_barcast_promotions
  - $JS.API.STREAM.CREATE.KV_barcast_commands
  - $JS.API.STREAM.CREATE.KV_barcast_holders
  - $JS.API.STREAM.CREATE.barcast-bars
  - $JS.API.STREAM.CREATE.barcast-jobs
  - $JS.API.STREAM.CREATE.barcast-uploads
  - $JS.API.STREAM.CREATE.barcast-aside
users:
  ingest: [barcast.*.bars.*.*, barcast-news.*.*, barcast-metatrader.read]
  features: [barcast.*.features.*.*]
  trainer: [$JS.API.STREAM.DELETE.*]
  # The second line is for the retraining of live runs.
  inferencer: [barcast.*.forecasts.*.*, barcast.*.frames, barcast-plugin.>,
               $JS.API.STREAM.CREATE.*, $KV.barcast_runs.*, $KV.barcast_promotions.>, barcast-jobs.train.*]
  calibrator: [barcast.*.calibrated.*.*]
  # The last line is for sweeps, which start runs and trainings of their own.
  executor: [barcast.*.ledger, barcast.*.orders, barcast.*.fills, $KV.barcast_holders.*, $JS.API.STREAM.DELETE.*,
             barcast-metatrader.*, barcast-plugin.>,
             $JS.API.STREAM.CREATE.*, $KV.barcast_runs.*, barcast-jobs.train.*]
  # It commands, retries and promotes. It cannot publish a bar or an order, or create or delete a run's streams.
  console: [$KV.barcast_commands.*, $KV.barcast_promotions.>, $KV.barcast_runs.*, barcast-jobs.train.*]
  client: [$JS.API.STREAM.CREATE.*, $JS.API.STREAM.DELETE.*, $KV.barcast_runs.*, $KV.barcast_promotions.>,
           $KV.barcast_commands.*, $KV.barcast_holders.*, barcast-jobs.*.*, barcast-uploads.*, barcast-bars.*.*,
           barcast-metatrader.read, barcast-metatrader.close, barcast-plugin.>]
  # `barcast runs restore` writes a run's logs again. No pod has this user.
  restore: [$JS.API.STREAM.CREATE.*, $JS.API.STREAM.DELETE.*, $KV.barcast_runs.*, $KV.barcast_promotions.>,
            $KV.barcast_commands.*, $KV.barcast_holders.*,
            barcast.*.bars.*.*, barcast.*.ledger, barcast.*.orders, barcast.*.fills]
# What a user may also subscribe to, and answer once. `barcast serve plugin` runs as the client, and a fit may take hours.
answers:
  client: {subscribe: [barcast-plugin.>], allow_responses: {max: 1, expires: 24h}}
# `barcast bridge` runs beside a MetaTrader terminal. Its user has these rights, and none of the others.
bridge:
  subscribe: [barcast-metatrader.*, _INBOX_bridge.>]
  publish: [barcast-metatrader.read]
  allow_responses: true
