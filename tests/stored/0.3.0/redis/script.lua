-- The record of requests on Redis or Valkey. memory.rs is its twin.
--
-- The epoch and every record live in one hash. So the server cannot lose a record without losing
-- the epoch too, and with it every challenge that the record stood guard over.
--
-- The hash expires with its last record, so that an idle server keeps no reply. Challenges may
-- outlast it, so a note in the index hands its epoch on, but only once every record has expired.
--
-- Each period's value has a key of its own, so that an idle server deletes it on time too.

local records, expiries = KEYS[1], KEYS[2]
local period_keys = { KEYS[3], KEYS[4] }
local RECORD_BYTES = 512
local PURGED_AT_ONCE = 256
local LONGEST_CHALLENGE = 301

-- Before Redis 7.2, a refusal does not say which command was refused.
local function call(command, ...)
  local reply = redis.pcall(command, ...)
  local failure = type(reply) == 'table' and reply.err
  if not failure then
    return reply
  elseif string.find(failure, 'ACL failure') or string.find(failure, 'user executing the script') then
    error('no permission to run ' .. command .. '.', 0)
  end
  -- Fail again in the server's own way, since clients act on codes such as READONLY.
  return redis.call(command, ...)
end

local time = call('TIME')
local now = tonumber(time[1])
local history = string.match(call('INFO', 'replication'), 'master_replid:(%x+)')

local function get(field)
  return call('HGET', records, field)
end

local function record_of(id)
  return string.match(get('record:' .. id) or '', '^(%S+) (%S+)$')
end

-- When the last record expires, unless that has passed.
local function last_expiry()
  local expiry = tonumber(call('ZRANGE', expiries, -1, -1, 'WITHSCORES')[2] or 0)
  return expiry > now and expiry
end

-- The counters that a record adds to: the total, then each owner's.
local function counters(owners)
  local names = { 'total' }
  for owner in string.gmatch(owners, '[^,]+') do
    table.insert(names, 'subject:' .. owner)
  end
  return names
end

local function charge(owners, bytes)
  for _, counter in ipairs(counters(owners)) do
    if call('HINCRBY', records, counter, bytes) <= 0 then
      call('HDEL', records, counter)
    end
  end
end

local function forget(ids)
  call('ZREM', expiries, unpack(ids))
  local fields, freed = {}, {}
  for _, id in ipairs(ids) do
    local _, owners = record_of(id)
    local bytes = RECORD_BYTES + call('HSTRLEN', records, 'reply:' .. id)
    if owners then
      freed[owners] = (freed[owners] or 0) + bytes
    end
    table.insert(fields, 'record:' .. id)
    table.insert(fields, 'reply:' .. id)
  end
  call('HDEL', records, unpack(fields))
  for owners, bytes in pairs(freed) do
    charge(owners, -bytes)
  end
end

-- Forgets some expired records, and says whether there were any.
local function purge()
  local ids = call('ZRANGEBYSCORE', expiries, 0, now, 'LIMIT', 0, PURGED_AT_ONCE)
  if #ids > 0 then
    forget(ids)
  end
  return #ids > 0
end

-- The first owner may take half of the capacity, the next half of that, and so on.
local function fits(owners, bytes, share)
  for _, counter in ipairs(counters(owners)) do
    if (get(counter) or 0) + bytes > share then
      return false
    end
    share = share / 2
  end
  return true
end

local function make_room(owners, bytes, share)
  while not fits(owners, bytes, share) do
    if not purge() then
      return false
    end
  end
  return true
end

-- The epoch, its replication ID, and the latest time that the store has seen.
local function last_state()
  if get('history') then
    return get('epoch'), get('history'), tonumber(get('latest_time'))
  end
  local note = call('ZRANGEBYSCORE', expiries, '-inf', '(0', 'WITHSCORES')
  local epoch, its_history = string.match(note[1] or '', '^(%S+) (%S+)$')
  return epoch, its_history, note[2] and -note[2]
end

-- A restart or a failover may have lost the latest claims, and both change the replication ID.
-- A clock that went back would revive challenges whose records are gone. Either way, a new epoch
-- refuses them all.
local function catch_up()
  local epoch, last_history, latest_time = last_state()
  local index_evicted = get('total') and call('EXISTS', expiries) == 0
  local is_intact = last_history == history and now >= latest_time and not index_evicted

  -- Deleting comes first: a server that is out of memory stops a script at its first other write.
  if is_intact and last_expiry() then
    purge()
  else
    call('UNLINK', records, expiries)
    if is_intact and epoch then
      call('HSET', records, 'epoch', epoch)
    end
  end
  if last_history and not is_intact then
    call('UNLINK', unpack(period_keys))
  end
  call('HSET', records, 'history', history, 'latest_time', now)
end

local function set_expiry()
  local last_record, last_challenge = last_expiry(), now + LONGEST_CHALLENGE
  if last_record then
    -- The note's score is negative, so that no purge takes it for a record.
    call('ZADD', expiries, -last_record, get('epoch') .. ' ' .. history)
    call('EXPIREAT', expiries, math.max(last_record, last_challenge))
  end
  call('EXPIREAT', records, last_record or last_challenge)
end

-- The period under this key. It ends at 0 if there is none.
local function period_at(key)
  return { key = key, ends = tonumber(call('HGET', key, 'ends') or 0), value = call('HGET', key, 'value') }
end

local function current_period(proposal, length, lifetime)
  local older, newer = period_at(period_keys[1]), period_at(period_keys[2])
  if older.ends > newer.ends then
    older, newer = newer, older
  end
  if now < newer.ends then
    return newer
  end
  call('HSET', older.key, 'ends', now + length, 'value', proposal)
  call('EXPIREAT', older.key, now + length + lifetime)
  return { ends = now + length, value = proposal }
end

local function kept_periods()
  local reply = { 'periods', tostring(now) }
  for _, key in ipairs(period_keys) do
    local period = period_at(key)
    if period.value then
      table.insert(reply, tostring(period.ends))
      table.insert(reply, period.value)
    end
  end
  return reply
end

local commands = {}

function commands.epoch(seed)
  -- A client may send this command twice, and an epoch must never come back.
  call('HSETNX', records, 'epoch', redis.sha1hex(seed .. history .. time[1] .. time[2]))
  return { 'epoch', get('epoch'), tostring(now) }
end

function commands.terms(seed, proposal, length, lifetime)
  local epoch = commands.epoch(seed)[2]
  local period = current_period(proposal, length, lifetime)
  return { 'terms', epoch, tostring(now), tostring(period.ends), period.value }
end

function commands.claim(id, capacity, epoch, expires, fingerprint, owners)
  if get('epoch') ~= epoch or now >= tonumber(expires) then
    return { 'stale' }
  end
  local first = record_of(id)
  if first then
    local reply = get('reply:' .. id)
    if first ~= fingerprint or reply == '' then
      return { 'taken' }
    end
    return reply and { 'answered', reply } or { 'running' }
  end
  if not make_room(owners, RECORD_BYTES, tonumber(capacity)) then
    return { 'unavailable' }
  end
  charge(owners, RECORD_BYTES)
  call('HSET', records, 'record:' .. id, fingerprint .. ' ' .. owners)
  call('ZADD', expiries, expires, id)
  return { 'granted' }
end

function commands.keep(id, capacity, reply)
  local _, owners = record_of(id)
  if owners and not get('reply:' .. id) then
    -- Replies stay in the lower half, so that they never crowd out a claim.
    local kept = make_room(owners, #reply, capacity / 2) and reply or ''
    -- Making room may have purged this very record.
    if record_of(id) then
      charge(owners, #kept)
      call('HSET', records, 'reply:' .. id, kept)
    end
  end
  return { 'done' }
end

-- For a host at its start: uses, to no effect, the permissions that the other commands need.
function commands.check()
  call('HSETNX', records, 'history', history)
  forget({ 'none' })
  charge('', 0)
  call('EXISTS', expiries)
  call('ZADD', expiries, 'XX', 0, 'none')
  return { 'done' }
end

-- Any request that does not open can cause this command, so it writes nothing.
if ARGV[1] == 'periods' then
  return kept_periods()
end
catch_up()
local reply = commands[ARGV[1]](unpack(ARGV, 2))
set_expiry()
return reply
