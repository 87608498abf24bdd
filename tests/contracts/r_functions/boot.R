set.seed(1)
error <- boot::cv.glm(cars, glm(dist ~ speed, data = cars), K = 5)
