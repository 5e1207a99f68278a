local words, total = {}, 0
for i = 1, 6000 do words[i] = string.format("%x:%d", i * 7919 % 4099, i) end
table.sort(words)
for _, word in ipairs(words) do total = (total * 31 + #word:gsub("%a", "--")) % 1000003 end
local function fibonacci(n) return n < 2 and n or fibonacci(n - 1) + fibonacci(n - 2) end
print(total, fibonacci(22))
