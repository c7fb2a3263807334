package arena

const Size, Speed = size, speed
