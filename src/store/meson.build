sources += files(
  'clickhouse/fetch.c',
  'clickhouse/http.c',
  'clickhouse/row_binary.c',
  'clickhouse/send.c',
  'clickhouse/tables.c',
  'folder.c',
  'query.c',
  'segment_decode.c',
  'segment_encode.c',
  'sender.c',
  'store.c',
  'writer.c',
)
