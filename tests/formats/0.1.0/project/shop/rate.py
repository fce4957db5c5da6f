RATE: int = 'high'
