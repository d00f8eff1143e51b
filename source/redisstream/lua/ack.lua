-- Without the lease, these ids could be those of a stream that was made anew.
if not holdsLease() then
  return nil
end
return redis.call('XACK', stream, group, unpack(ARGV, 3))
