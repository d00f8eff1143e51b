if holdsLease() then
  redis.call('XGROUP', 'DELCONSUMER', stream, group, lease)
end
return 1
