module example.com/app

go 1.18

require example.org/digest v1.0.0
