if not holdsLease() then
  return nil
end
touchLease()
return 1
